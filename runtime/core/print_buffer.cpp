#include "runtime/core/print_buffer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace gcnkit::detail {
namespace {

/// The buffer starts with the bytes that its records take, and its own size.
using PrintHeader = std::array<uint32_t, 2>;
constexpr uint32_t print_buffer_bytes = 4 << 20;

}  // namespace

std::shared_ptr<PrintBuffer> PrintBuffer::attach(Backend& backend, Launch& launch) {
  const KernelInfo& kernel = *launch.kernel;
  if (kernel.printf_formats.empty()) return nullptr;
  const auto parameter = std::ranges::find(kernel.arguments, "hidden_printf_buffer", &ArgumentInfo::value_kind);
  if (parameter == kernel.arguments.end() || parameter->size != sizeof(uint64_t)) return nullptr;
  auto buffer = std::make_shared<PrintBuffer>(backend, kernel);
  const uint64_t address = buffer->memory_->address();
  std::memcpy(&launch.kernarg[parameter->offset], &address, sizeof address);
  return buffer;
}

PrintBuffer::PrintBuffer(Backend& backend, const KernelInfo& kernel)
    : kernel_(kernel), memory_(backend.allocate(print_buffer_bytes)) {
  const PrintHeader header{0, print_buffer_bytes};
  memory_->write(0, std::as_bytes(std::span(header)));
}

std::string PrintBuffer::text() const {
  PrintHeader header{};
  memory_->read(0, std::as_writable_bytes(std::span(header)));
  constexpr size_t room = print_buffer_bytes - sizeof header;
  std::string stored(std::min<size_t>(header[0], room), '\0');
  if (stored.empty()) return {};
  memory_->read(sizeof header, std::as_writable_bytes(std::span(stored)));

  const auto formats = read_print_formats(kernel_.printf_formats);
  std::string text;
  for (std::string_view rest = stored; rest.size() >= sizeof(uint32_t);) {
    uint32_t number = 0;
    std::memcpy(&number, rest.data(), sizeof number);
    const auto format = formats.find(number);
    if (format == formats.end() || format->second.record_bytes() > rest.size()) break;  // a launch that was cut short
    text += format->second.apply(rest.substr(sizeof number));
    rest.remove_prefix(format->second.record_bytes());
  }
  const auto would_not_fit = [&](const auto& format) { return stored.size() + format.second.record_bytes() > room; };
  if (std::ranges::any_of(formats, would_not_fit)) text += "\n(printf's buffer is full, and the rest is lost)\n";
  return text;
}

Runner then_print(Runner run, std::shared_ptr<PrintBuffer> buffer, std::function<void(std::string_view)> print) {
  return [run = std::move(run), buffer = std::move(buffer), print = std::move(print)](const Stop& stop) {
    std::exception_ptr failure;
    Seconds time{};
    try {
      time = run(stop);
    } catch (const KernelError&) {
      failure = std::current_exception();
    }
    try {
      if (print) print(buffer->text());
    } catch (const Error&) {
      if (!failure) throw;
    }
    if (failure) std::rethrow_exception(failure);
    return time;
  };
}

}  // namespace gcnkit::detail
