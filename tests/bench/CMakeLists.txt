script(programs bench micro.sh)
script(tools experiments experiments.sh)
script(tools pillars pillars.sh)
also_label(soak tools.experiments tools.pillars)
