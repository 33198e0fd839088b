# The second and third stages of the bundled model. Only a chunk's first free steps are executed, so they count for more.
near_weight: 4
