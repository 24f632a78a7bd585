#pragma once

#include <string>
#include <string_view>

namespace alula::report {

/// templates/page.html, with the styles and scripts that it names and `json` inside it.
std::string assemble_page(std::string_view json);

}  // namespace alula::report
