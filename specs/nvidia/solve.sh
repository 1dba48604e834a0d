#!/bin/sh
# Learns the specs in this folder again. Needs isaloom, nvdisasm and nvcc on PATH:
#   pip install nvidia-cuda-nvdisasm==13.5.76 nvidia-cuda-nvcc nvidia-cuda-cccl
# Further arguments go to `isaloom solve`.
set -eu
here=$(dirname "$0")
targets=sm_75,sm_80,sm_86,sm_89,sm_90a,sm_100a,sm_120a
seeds=$(mktemp -d)
trap 'rm -r "$seeds"' EXIT
codes=$(echo $targets | sed -E 's/sm_([0-9a]+),?/-gencode arch=compute_\1,code=sm_\1 /g')
# shellcheck disable=SC2086
nvcc -fatbin $codes -o "$seeds/seeds.fatbin" "$here/seeds.cu"
isaloom solve -t $targets -o "$here" "$@" --from "$seeds/seeds.fatbin"
