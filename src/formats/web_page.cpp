#include "formats/web_page.h"

#include "core/embedded.h"
#include "formats/json_text.h"

namespace alula::web {

// Inside a script element only '<' can start markup.
Json text(std::string_view value) {
  Json json;
  for (const char letter : json_string(value)) json += letter == '<' ? "\\u003c" : Json(1, letter);
  return json;
}

std::string page(std::string_view kind, const Json& data, const std::vector<std::string>& scripts) {
  std::string code;
  for (const std::string& script : scripts) code += embedded_file(script).value();
  const auto part = [&](const std::string& name) -> std::string_view {
    if (name == "kind") return kind;
    if (name == "data") return data;
    if (name == "scripts") return code;
    return embedded_file("src/formats/templates/" + name).value();
  };
  // Each {{NAME}} is replaced, and what replaces it is not searched.
  std::string html(part("page.html"));
  for (std::size_t start = 0; (start = html.find("{{", start)) != std::string::npos;) {
    const std::string name = html.substr(start + 2, html.find("}}", start) - start - 2);
    const std::string_view filling = part(name);
    html.replace(start, name.size() + 4, filling);
    start += filling.size();
  }
  return html;
}

}  // namespace alula::web
