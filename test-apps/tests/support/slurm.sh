#!/usr/bin/env bash
# Usage: slurm.sh SCRIPT [SBATCH_OPTION...]
#
# Runs a batch script on a Slurm cluster of this one host, whose files lie in a temporary folder. The daemons get
# namespaces of their own, so they see no network but loopback, and they end with this script. It needs root.
set -euo pipefail

if (($$ != 1)); then
    exec unshare --net --uts --pid --mount-proc --fork --kill-child bash "$0" "$@"
fi
PATH=$PATH:/usr/sbin
busybox hostname localhost
busybox ip link set lo up
busybox ip address add 127.0.0.2/8 dev lo # or getaddrinfo takes the host for one without IPv4
mount -t tmpfs -o mode=755 none /run
mkdir /run/{munge,state,spool}

export SLURM_CONF=/run/slurm.conf
cat > "$SLURM_CONF" << END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 State=UNKNOWN
PartitionName=all Nodes=localhost Default=YES
END
mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld
slurmd
until [[ $(sinfo --noheader --format %t) == idle ]]; do sleep 0.1; done
sbatch --wait --quiet --output job.out --error job.err "${@:2}" "$1"
