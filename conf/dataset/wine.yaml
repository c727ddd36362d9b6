_target_: svmrepro.data.builtin.wine
