module tasktally/bench

go 1.19
