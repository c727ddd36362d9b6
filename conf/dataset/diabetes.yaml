_target_: svmrepro.data.builtin.diabetes
