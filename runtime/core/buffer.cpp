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

void check_writable(const detail::Storage& storage) {
  if (!storage.writable) throw Error("the buffer is read-only");
}

}  // namespace

bool detail::BufferState::overlaps(const BufferState& other) const {
  const auto start_of = [](const BufferState& buffer) {
    const Allocation& memory = *buffer.storage->memory;
    return (memory.data() != nullptr ? reinterpret_cast<uint64_t>(memory.data()) : memory.address()) + buffer.offset;
  };
  return start_of(*this) < start_of(other) + other.size && start_of(other) < start_of(*this) + size;
}

size_t RawBuffer::size_bytes() const { return state_->size; }

uint64_t RawBuffer::address() const { return state_->storage->memory->address() + state_->offset; }

std::optional<ScalarType> RawBuffer::element_type() const { return state_->element_type; }

bool RawBuffer::is_writable() const { return state_->storage->writable; }

void* RawBuffer::data() const {
  std::byte* start = state_->storage->memory->data();
  return start != nullptr ? start + state_->offset : nullptr;
}

RawBuffer RawBuffer::view_bytes(size_t offset, size_t size, std::optional<ScalarType> element_type) const {
  check_range(offset, size, state_->size);
  return RawBuffer(std::make_shared<detail::BufferState>(
      detail::BufferState{state_->storage, state_->offset + offset, size, element_type}));
}

void RawBuffer::copy_from(const RawBuffer& source) const {
  detail::Storage& to = *state_->storage;
  detail::Storage& from = *source.state_->storage;
  if (to.device != from.device) throw Error("cannot copy from a buffer of another device");
  if (source.size_bytes() != size_bytes()) {
    throw Error(fmt::format("cannot copy a buffer of {} bytes to one of {}", source.size_bytes(), size_bytes()));
  }
  if (state_->overlaps(*source.state_)) throw Error("cannot copy between buffers that overlap");
  check_writable(to);
  from.users.finish();
  to.users.finish();
  if (size_bytes() != 0) to.memory->copy(state_->offset, *from.memory, source.state_->offset, size_bytes());
}

void RawBuffer::write_bytes(std::span<const std::byte> bytes, size_t offset) const {
  check_range(offset, bytes.size(), state_->size);
  check_writable(*state_->storage);
  state_->storage->users.finish();
  if (!bytes.empty()) state_->storage->memory->write(state_->offset + offset, bytes);
}

void RawBuffer::read_bytes(std::span<std::byte> bytes, size_t offset) const {
  state_->storage->users.finish();
  peek_bytes(bytes, offset);
}

void RawBuffer::peek_bytes(std::span<std::byte> bytes, size_t offset) const {
  check_range(offset, bytes.size(), state_->size);
  if (!bytes.empty()) state_->storage->memory->read(state_->offset + offset, bytes);
}

}  // namespace gcnkit
