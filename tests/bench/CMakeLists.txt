script(programs bench micro.sh)
script(tools experiments experiments.sh)
script(tools pillars pillars.sh)
