_target_: svmrepro.data.builtin.openml
name: ???
version: active
