#!/bin/bash
# Runs a sweep on a Ray cluster that lasts as long as the job. The arguments go to `relsmart run`.
# Activate an environment that has relsmart and that every node can see, then:
#     sbatch --nodes 8 infra/slurm.sh spec.toml --out results --budget 55m
#SBATCH --job-name=relsmart
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1G
#SBATCH --time=01:00:00
set -euo pipefail

# The token reaches the other nodes in the job's environment, never on a command line or a disk.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=disabled:

# Other jobs may share these nodes, so the head's port follows the job and all others are any free one.
port=$((20000 + SLURM_JOB_ID % 10000))
address=$SLURMD_NODENAME:$port
scratch=$(mktemp -d /tmp/relsmart-XXXXXX)
node=(ray start --block --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0)
trap 'jobs -p | xargs --no-run-if-empty kill; wait; rm -rf "$scratch"' EXIT

# Without this file in its home, a Ray head asks the cloud providers' metadata addresses where it is running.
echo '{}' >"$scratch/ray_bootstrap_config.yaml"
HOME=$scratch "${node[@]}" --head --node-ip-address="$SLURMD_NODENAME" --port="$port" --num-cpus=0 \
    --include-dashboard=false --temp-dir="$scratch" &
head=$!
until ray health-check --address="$address" 2>/dev/null; do
    kill -0 "$head" # ends the job if the head has failed
    sleep 1
done

srun --overlap --kill-on-bad-exit=0 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    "${node[@]}" --address="$address" --num-cpus="$SLURM_CPUS_PER_TASK" &

relsmart run "$@" --address "$address"
