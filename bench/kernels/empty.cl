__kernel void empty(__global uint* unused) {}
