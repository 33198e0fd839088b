"""openpi's websocket protocol, at both ends. It carries maps, and knows nothing of what they mean."""
