# Builds the workers' image with CUDA, and gives them a GPU for scoring and training.
# It needs the NVIDIA Container Toolkit.
x-worker: &worker
  build:
    context: .
    args: {TORCH_INDEX: "https://pypi.org/simple"}
  # Not `auto`, which would go on quietly on the CPU if the GPU were missing.
  environment: {CLAN_DEVICE: cuda}
  deploy:
    resources:
      reservations:
        devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

services:
  clan: *worker
  worker: *worker
