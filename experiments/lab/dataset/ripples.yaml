_target_: lab_models.ripples
rows: 120
seed: ${seed}
