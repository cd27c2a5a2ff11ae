// The header of a .npy file, as numpy.lib.format defines it: a magic string, a version, a length, and a Python
// dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
#pragma once

#include <cstdint>
#include <istream>
#include <string>

#include <gcnkit/npy.hpp>

namespace gcnkit::npy {

struct Header {
  ArrayLayout layout;
  bool complex = false;  ///< the layout's last axis is not the file's: it is innermost in Fortran order too
  bool big_endian = false;
  bool fortran_order = false;
};

/// Leaves the stream at the first value. Throws Error, without the file's name.
Header read_header(std::istream& file);

std::string format_header(const ArrayLayout& layout);

}  // namespace gcnkit::npy
