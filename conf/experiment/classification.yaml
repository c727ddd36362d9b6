# @package _global_
defaults:
  - override /dataset: several
  - override /kernel: several

name: classification
title: Error rate by model and kernel
figures: [losses_by_method]
method:
  svc: {C: 1}
  nu_svc: {nu: 0.1}
assumptions:
  - The parameters are fixed, not tuned (by default C = 1, ν = 0.1, γ = "scale"); experiment=compare tunes them.
