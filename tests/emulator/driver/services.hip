// A HIP program that uses what the runtime offers besides launches. With an argument, a kernel aborts instead.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <utility>
#include <vector>

#define CHECK(call)                                             \
  if (const hipError_t status = (call); status != hipSuccess) { \
    std::printf("%s: %s\n", #call, hipGetErrorString(status));  \
    std::exit(1);                                               \
  }

__global__ void append_digit(int* number, int digit) { *number = *number * 10 + digit; }

__global__ void print_from_heap(int count) {
  int* volatile squares = static_cast<int*>(malloc(count * sizeof(int)));
  for (int i = 0; i < count; ++i) squares[i] = i * i;
  printf("%s %d\n", "heap", squares[count - 1]);
  free(squares);
}

// A failed assert prints and then does this, but the code that HIP 5.2 makes for it is very slow to compile.
__global__ void give_up() { abort(); }

void print(const char* what, const int* number, hipStream_t stream) {
  int value = 0;
  CHECK(hipMemcpyAsync(&value, number, sizeof value, hipMemcpyDeviceToHost, stream));
  CHECK(hipStreamSynchronize(stream));
  std::printf("%s %d\n", what, value);
}

void copy_much() {
  std::vector<int> sent(10'000'001);
  std::vector<int> received(sent.size());
  std::iota(sent.begin(), sent.end(), 1);
  const size_t bytes = sent.size() * sizeof(int);
  void* buffer = nullptr;
  CHECK(hipMalloc(&buffer, bytes));
  CHECK(hipMemcpy(buffer, sent.data(), bytes, hipMemcpyHostToDevice));
  CHECK(hipMemcpy(received.data(), buffer, bytes, hipMemcpyDeviceToHost));
  std::printf("copy %s\n", sent == received ? "whole" : "damaged");
}

void take_turns(hipStream_t first, hipStream_t second) {
  int* number = nullptr;
  hipEvent_t done = nullptr;
  CHECK(hipEventCreate(&done));
  CHECK(hipMallocAsync(reinterpret_cast<void**>(&number), sizeof(int), first));
  CHECK(hipMemsetAsync(number, 0, sizeof(int), first));
  for (int digit = 1; digit <= 6; ++digit) {
    append_digit<<<1, 1, 0, first>>>(number, digit);
    CHECK(hipEventRecord(done, first));
    CHECK(hipStreamWaitEvent(second, done, 0));
    std::swap(first, second);
  }
  print("events", number, first);
  CHECK(hipFreeAsync(number, first));
}

/// The graph has a buffer of its own, which HIP maps through the render node.
void replay(hipStream_t stream) {
  int* number = nullptr;
  int* own = nullptr;
  hipGraph_t graph = nullptr;
  hipGraphExec_t ready = nullptr;
  CHECK(hipMalloc(&number, sizeof(int)));
  CHECK(hipMemset(number, 0, sizeof(int)));
  CHECK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  CHECK(hipMallocAsync(reinterpret_cast<void**>(&own), sizeof(int), stream));
  CHECK(hipMemcpyAsync(own, number, sizeof(int), hipMemcpyDeviceToDevice, stream));
  append_digit<<<1, 1, 0, stream>>>(own, 7);
  CHECK(hipMemcpyAsync(number, own, sizeof(int), hipMemcpyDeviceToDevice, stream));
  CHECK(hipFreeAsync(own, stream));
  CHECK(hipStreamEndCapture(stream, &graph));
  CHECK(hipGraphInstantiate(&ready, graph, nullptr, nullptr, 0));
  for (int i = 0; i < 3; ++i) CHECK(hipGraphLaunch(ready, stream));
  print("graph", number, stream);
}

int main(int count, char**) {
  if (count > 1) {
    give_up<<<1, 1>>>();
    return hipDeviceSynchronize();
  }
  hipStream_t first = nullptr;
  hipStream_t second = nullptr;
  CHECK(hipStreamCreate(&first));
  CHECK(hipStreamCreate(&second));
  copy_much();
  take_turns(first, second);
  replay(first);
  print_from_heap<<<1, 1>>>(10);
  CHECK(hipDeviceSynchronize());
}
