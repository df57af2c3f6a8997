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
node=(setsid ray start --block --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0)
head='' workers='' sweep=''

# Kills a node's process group. On SIGTERM Ray drains for up to 30 s, and a node that is starting may not stop at all.
end_node() {
    kill -KILL -- "$1" "-$1"
    wait "$1"
} 2>/dev/null

ends_within() {
    timeout "$1" tail --pid="$2" --sleep-interval=0.1 --follow /dev/null
}

# The sweep stops first, to store its last blocks. All this fits in the 30 s between Slurm's SIGTERM and SIGKILL.
finish() {
    set +e
    trap '' TERM USR1
    if [[ $sweep ]] && kill "$sweep" 2>/dev/null; then
        ends_within 15 "$sweep" || kill -KILL "$sweep"
    fi
    exec 3>&-
    [[ $workers ]] && ends_within 10 "$workers"
    [[ $head ]] && end_node "$head"
    rm -rf "$scratch"
}
trap finish EXIT
trap 'echo "No Ray worker is left, so the job ends." >&2; exit 1' USR1

# Runs a worker node until its input ends. A signal to srun would kill it outright, and leave Ray's files behind.
work() {
    install -d -m 700 "$scratch" || exit
    trap 'trap "" TERM; end_node $!; jobs -p | xargs kill 2>/dev/null
        [[ $SLURMD_NODENAME == "${address%:*}" ]] || rm -rf "$scratch"' EXIT
    cat <&0 &
    "$@" &
    wait -n
}
export -f end_node work
export address scratch

# Without this file in its home, a Ray head asks the cloud providers' metadata addresses where it is running.
echo '{}' >"$scratch/ray_bootstrap_config.yaml"
HOME=$scratch "${node[@]}" --head --node-ip-address="$SLURMD_NODENAME" --port="$port" --num-cpus=0 \
    --include-dashboard=false --temp-dir="$scratch" &
head=$!
until ray health-check --address="$address" 2>/dev/null; do
    kill -0 "$head" # ends the job if the head has failed
    sleep 1
done

# If srun fails, the sweep must not wait for a worker until the time limit.
mkfifo "$scratch/stop"
{
    srun --overlap --export=ALL --kill-on-bad-exit=0 --wait=0 --cpus-per-task="$SLURM_CPUS_PER_TASK" \
        bash -c 'work "$@"' work "${node[@]}" --address="$address" --num-cpus="$SLURM_CPUS_PER_TASK" ||
        kill -USR1 $$
} <"$scratch/stop" &
workers=$!
exec 3>"$scratch/stop"

relsmart run "$@" --address "$address" 3>&- &
sweep=$!
wait "$sweep"
