# The toolchain of scripts/with-conda. Its old glibc lets the result run on older systems than the one that builds it.
channels: [conda-forge]
dependencies:
  - sysroot_linux-64=2.28
  - gcc_linux-64=14
  - gxx_linux-64=14
  - llvmdev=22.1
  - clang=22.1
  - lld=22.1
  - cmake
  - ninja
  - cli11
  - fmt=10
  - giflib
  - libdrm
  - libpng
  - rocr-runtime=6.3.3
  - zlib
  - zstd
  - python=3.12
  - pip
  - auditwheel
  - patchelf
