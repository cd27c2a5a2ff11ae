#include <iostream>

#include <gcnkit/gcnkit.hpp>

int main() try {
  const auto device = gcnkit::Device::open({.target = gcnkit::Target::parse("gfx900")});
  const auto values = device.upload(std::vector<float>{1, 2, 3});
  device.load(gcnkit::CodeObject::read("scale.hsaco")).kernel().launch({.grid = {3}}, values);
  for (const float value : values.download()) std::cout << value << ' ';
} catch (const gcnkit::Error& error) {
  std::cout << error.what();
}
