_target_: lab_models.Textbook
