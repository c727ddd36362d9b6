_target_: svmrepro.data.builtin.sinc
rows: 500
noise: 0.2
seed: ${seed}
