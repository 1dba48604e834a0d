// args: -t gfx1100
.amdgpu_metadata
amdhsa.version: [1, 2] ; a comment
amdhsa.kernels: ]            // error:
.end_amdgpu_metadata
