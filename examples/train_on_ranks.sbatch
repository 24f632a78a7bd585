#!/bin/sh
# One PPO run on 16 ranks of two machines. Submit it again to go on after the time limit.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --time=01:00:00
#SBATCH --signal=TERM@60
set -eu

run=runs/humanoid
if [ -e "$run/checkpoint.safetensors" ]; then
  set -- resume "$run"
else
  set -- train Humanoid-v5 --algo ppo --steps 200000000 --out "$run" \
    --set shards=16 --set n_envs=128 --set batch_size=4096
fi
srun --mpi=pmix --kill-on-bad-exit alula "$@" --mpi
