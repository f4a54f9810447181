"""Each SVM over the whole range of its parameter, and the rules that choose one."""
