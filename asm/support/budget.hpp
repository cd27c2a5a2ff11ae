// A budget keeps any input from taking more than 2 GiB, or from keeping the static checks busy for minutes. Code that
// stores something for each piece of its input claims an estimate of that memory first. Nothing is measured, so the
// same input is refused at the same place on every machine.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <gcnkit/error.hpp>

namespace gcnkit {

class OverBudget : public Error {
 public:
  explicit OverBudget(const std::string& message) : Error(ErrorCode::limit, message) {}
};

class Budget {
 public:
  /// The rest of 2 GiB is for the program, and for tables while they grow.
  static constexpr uint64_t default_bytes = uint64_t{1792} << 20;
  /// A unit takes about a nanosecond.
  static constexpr uint64_t default_work = uint64_t{1} << 32;

  explicit Budget(uint64_t bytes = default_bytes, uint64_t work = default_work) : bytes_(bytes), work_left_(work) {}
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  /// Throws OverBudget.
  void spend_work(uint64_t units) {
    if (units > work_left_) throw OverBudget("this code has too many paths to follow");
    work_left_ -= units;
  }

 private:
  friend class Claim;

  uint64_t bytes_;
  uint64_t claimed_ = 0;
  uint64_t work_left_;
};

/// Some of a budget's memory, until it is destroyed.
class Claim {
 public:
  explicit Claim(Budget& budget, uint64_t bytes = 0) : budget_(&budget) { add(bytes); }
  Claim(Claim&& other) noexcept : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
  ~Claim() { release(); }

  /// Throws OverBudget.
  void add(uint64_t bytes) {
    if (bytes > budget_->bytes_ - budget_->claimed_) refuse();
    budget_->claimed_ += bytes;
    bytes_ += bytes;
  }
  void release() { budget_->claimed_ -= std::exchange(bytes_, 0); }
  uint64_t bytes() const { return bytes_; }

 private:
  [[noreturn, gnu::cold]] void refuse() const {
    throw OverBudget("this needs more than " + std::to_string(budget_->bytes_ >> 20) + " MiB of memory");
  }

  Budget* budget_;
  uint64_t bytes_ = 0;
};

}  // namespace gcnkit
