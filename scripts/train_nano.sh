#!/usr/bin/env bash
# Usage: train_nano.sh OUT [DIVISOR]. Trains a model like the bundled one, into OUT/nano; run it again to resume.
# A DIVISOR shrinks the data and the steps, for a trial.
set -euo pipefail
recipes=$(realpath "$(dirname "$0")/../config/recipes")
divisor=${2:-1}
mkdir -p "$1" && cd "$1"

part() { echo $((($1 + divisor - 1) / divisor)); }
data() { # a name, the first home, how many, and options
    [ -d "$1" ] && return
    rm -rf partial && pi05 dataset --out partial --seed "$2" --episodes "$(part "$3")" "${@:4}" && mv partial "$1"
}
train() { # a name, the steps, and options; the recipe is on standard input
    cat >"$1.yaml" && pi05 train --recipe "$1.yaml" --out "$1" --steps "$(part "$2")" "${@:3}"
}
homes=(--scene={clean_kitchen,clean_bedroom,follow_language,item_in_drawer,make_bed,dishes_in_sink,bare_kitchen})
homes+=(--contrast 0.3 --delays)

data sim 0 2500 "${homes[@]}"
data sim19 2500 2500 "${homes[@]}" --robot sim19
data static 5000 150 --kind static
data lab 5200 150 --kind lab
data web 5400 1000 --kind web

# From nothing, nano learns to see far sooner by the flow loss and its two aids than by FAST tokens.
train sighted 25000 --size nano <<<"data: {mobile: [sim, sim19], web: web/lines.jsonl}"

train tokens 600 --init sighted <<YAML
data: {mobile: [sim, sim19], static: static, lab: {path: lab, control_mode: end_effector}, web: web/lines.jsonl}
stages: [{flow_weight: 0, mixture: {mobile: 4, static: 1, lab: 1, subtasks: 1, web: 1}}]
boxes_share: 0.15
YAML

second_stage() { # the datasets
    cat "$recipes/nano_second_stage.yaml"
    echo "data: {mobile: [$1], web: web/lines.jsonl}"
    echo "stages: [{mixture: {mobile: 96, subtasks: 27, verbal: 3, web: 2}}]"
}
second_stage "sim, sim19" | train driver 2000 --init tokens
data driven 7000 400 "${homes[@]}" --driver driver
data driven19 7400 400 "${homes[@]}" --driver driver --robot sim19
late=(--scene={dishes_in_sink,dishes_in_sink,clean_kitchen} --contrast 0.05 --delays --rearrange 0.9)
data late 7800 330 "${late[@]}"
data late19 8200 260 "${late[@]}" --robot sim19
data late_bed 8500 200 --scene={make_bed,make_bed,clean_bedroom} --contrast 0.1 --delays --rearrange 0.15
second_stage "sim, sim19, driven, driven19, late, late19, late_bed" | train nano 9000 --init driver
