_target_: svmrepro.data.builtin.friedman
rows: 500
features: 10
noise: 1.0
seed: ${seed}
