#!/bin/sh
# Learns the specs in this folder again. Needs isaloom, nvdisasm, ptxas and nvcc on PATH:
#   pip install nvidia-cuda-nvdisasm==13.5.76 nvidia-cuda-nvcc nvidia-cuda-cccl
# Volta needs the same three from CUDA 12.9, in the folder that CUDA12 names. conda-forge has them, as
# cuda-nvdisasm=12.9.88 and cuda-nvcc=12.9. Further arguments go to `isaloom solve`.
set -eu
here=$(dirname "$0")
volta=sm_70,sm_72
targets=sm_75,sm_80,sm_86,sm_87,sm_88,sm_89,sm_90a,sm_100a,sm_103a,sm_107a,sm_110a,sm_120a,sm_121a
seeds=$(mktemp -d)
trap 'rm -r "$seeds"' EXIT
codes() { echo "$1" | sed -E 's/sm_([0-9a]+),?/-gencode arch=compute_\1,code=sm_\1 /g'; }
# shellcheck disable=SC2046
nvcc -fatbin $(codes $targets) -o "$seeds/seeds.fatbin" "$here/seeds.cu"
# shellcheck disable=SC2046
"$CUDA12/nvcc" -fatbin -Wno-deprecated-gpu-targets $(codes $volta) -o "$seeds/volta.fatbin" "$here/seeds.cu"
isaloom solve -t $volta,$targets -o "$here" "$@" --from "$seeds/seeds.fatbin" "$seeds/volta.fatbin" \
  --nvdisasm nvdisasm --nvdisasm "$CUDA12/nvdisasm" --ptxas ptxas --ptxas "$CUDA12/ptxas"
