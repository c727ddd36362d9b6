# A run keeps those that suit the data's task.
defaults: [c_svr, rc_svr, nu_svr, epsilon_svr, hard_svc, svc, nu_svc]
