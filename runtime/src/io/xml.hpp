#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace iskra::detail {

/// Names have no namespace prefix.
struct XmlElement {
  std::string name;
  std::map<std::string, std::string, std::less<>> attributes;
  std::string text;
  std::vector<XmlElement> children;

  /// Of the first child of that name; empty if there is none.
  std::string_view text_of(std::string_view child) const;
};

/// The root element. Throws `corrupt` with the line and the cause. External entities are never read.
XmlElement parse_xml(std::string_view document);

std::string escape_xml(std::string_view text);

}  // namespace iskra::detail
