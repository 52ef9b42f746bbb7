#include "io/xml.hpp"

#include <expat.h>
#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <algorithm>
#include <limits>
#include <memory>
#include <new>
#include <utility>

namespace iskra::detail {
namespace {

constexpr std::size_t max_xml_depth = 64;

struct XmlBuilder {
  XML_Parser parser;
  std::vector<XmlElement> open{1};  ///< The first stands for the document.

  static void on_start(void* self, const char* name, const char** attributes) noexcept {
    auto& builder = *static_cast<XmlBuilder*>(self);
    const std::string_view qualified(name);
    XmlElement& element = builder.open.emplace_back();
    element.name = qualified.substr(qualified.find(':') + 1);
    for (; *attributes != nullptr; attributes += 2) element.attributes.emplace(attributes[0], attributes[1]);
    if (builder.open.size() > max_xml_depth) XML_StopParser(builder.parser, XML_FALSE);
  }

  static void on_end(void* self, const char*) noexcept {
    auto& open = static_cast<XmlBuilder*>(self)->open;
    open[open.size() - 2].children.push_back(std::move(open.back()));
    open.pop_back();
  }

  static void on_text(void* self, const char* text, int size) noexcept {
    static_cast<XmlBuilder*>(self)->open.back().text.append(text, static_cast<std::size_t>(size));
  }
};

}  // namespace

std::string_view XmlElement::text_of(std::string_view child) const {
  const auto found = std::ranges::find(children, child, &XmlElement::name);
  return found == children.end() ? std::string_view() : found->text;
}

XmlElement parse_xml(std::string_view document) {
  if (document.size() > std::numeric_limits<int>::max()) throw Error(ErrorKind::corrupt, "it is too long");
  const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(XML_ParserCreate(nullptr),
                                                                            XML_ParserFree);
  if (!parser) throw std::bad_alloc();
  XmlBuilder builder{parser.get()};
  XML_SetUserData(parser.get(), &builder);
  XML_SetElementHandler(parser.get(), XmlBuilder::on_start, XmlBuilder::on_end);
  XML_SetCharacterDataHandler(parser.get(), XmlBuilder::on_text);
  if (XML_Parse(parser.get(), document.data(), static_cast<int>(document.size()), XML_TRUE) !=
      XML_STATUS_OK) {
    const XML_Error code = XML_GetErrorCode(parser.get());
    throw Error(ErrorKind::corrupt,
                concat("line ", XML_GetCurrentLineNumber(parser.get()), ": ",
                       code == XML_ERROR_ABORTED ? "elements nest too deeply" : XML_ErrorString(code)));
  }
  return std::move(builder.open.front().children.front());
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool is_special = std::string_view("&<>\"'\r\n\t").find(letter) != std::string_view::npos;
    escaped += is_special ? concat("&#", int{letter}, ";") : std::string(1, letter);
  }
  return escaped;
}

}  // namespace iskra::detail
