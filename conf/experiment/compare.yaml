# @package _global_
name: compare
title: Methods tuned inside each training split
figures: [losses_by_method]
tuning:
  enabled: true
method:
  mean:
    _target_: sklearn.dummy.DummyRegressor
    label: baseline (mean)
  majority:
    _target_: sklearn.dummy.DummyClassifier
    label: baseline (majority)
