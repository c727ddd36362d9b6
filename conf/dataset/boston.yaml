_target_: svmrepro.data.builtin.boston
