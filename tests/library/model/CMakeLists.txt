parallel_script(model protocols protocols.sh)
parallel_script(model weaken weaken.sh)
also_label(spin model.protocols model.weaken)
