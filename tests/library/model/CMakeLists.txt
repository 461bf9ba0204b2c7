script(model protocols protocols.sh)
script(model weaken weaken.sh)
