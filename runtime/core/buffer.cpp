#include <gcnkit/buffer.hpp>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "runtime/core/state.hpp"

namespace gcnkit {
namespace {

void check_range(size_t offset, size_t count, size_t size) {
  if (offset > size || count > size - offset) {
    throw Error(fmt::format("{} bytes at offset {} do not fit in a buffer of {} bytes", count, offset, size));
  }
}

}  // namespace

size_t RawBuffer::size_bytes() const { return state_->size; }

uint64_t RawBuffer::address() const { return state_->memory->address(); }

std::optional<ScalarType> RawBuffer::element_type() const { return state_->element_type; }

void RawBuffer::write_bytes(std::span<const std::byte> bytes, size_t offset) const {
  check_range(offset, bytes.size(), state_->size);
  state_->users.finish();
  if (!bytes.empty()) state_->memory->write(offset, bytes);
}

void RawBuffer::read_bytes(std::span<std::byte> bytes, size_t offset) const {
  state_->users.finish();
  peek_bytes(bytes, offset);
}

void RawBuffer::peek_bytes(std::span<std::byte> bytes, size_t offset) const {
  check_range(offset, bytes.size(), state_->size);
  if (!bytes.empty()) state_->memory->read(offset, bytes);
}

}  // namespace gcnkit
