# @package _global_
name: theorems
title: The paper's statements on random problems
study: theorems
protocol:
  trials: 300
