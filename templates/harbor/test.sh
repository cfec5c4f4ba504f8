#!/bin/sh
# Writes 1 for a ship and 0 for a kill to /logs/verifier/reward.txt, and nothing if spike could not judge.
exec /opt/spike/bin/python -P -m spike.evals.frameworks.harbor_verifier{{ " --no-sandbox" if unconfined }} "$@"
