# svmrepro -m hydra/launcher=slurm hydra.launcher.partition=NAME seed=0,1,2
defaults:
  - submitit_slurm

cpus_per_task: 8
mem_gb: 16
timeout_min: 240
max_num_timeout: 10  # a job that runs out of time is queued again, and resumes
array_parallelism: 32
