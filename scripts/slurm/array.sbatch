#!/usr/bin/env bash
# Runs one shard of a command in each task of a Slurm job array:
#
#   job=$(sbatch --parsable --array=0-9 scripts/slurm/array.sbatch iris sweep --ablations)
#   sbatch --dependency=afterany:$job --wrap 'iris merge'
#
# The working folder must be shared by the nodes. Options given to sbatch
# override those below. A task that is requeued resumes.
#SBATCH --job-name=evimem
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=04:00:00
#SBATCH --output=evimem-%A_%a.log
#SBATCH --open-mode=append
set -euo pipefail

if [[ $# -eq 0 || -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
  echo "usage: sbatch --array=0-N array.sbatch COMMAND [FLAGS...]" >&2
  exit 2
fi

export GOMAXPROCS=${SLURM_CPUS_PER_TASK:-1}
# A --shard among the flags, such as auto/10 for tasks submitted again, wins over this.
export IRIS_SHARD=auto
exec "$@"
