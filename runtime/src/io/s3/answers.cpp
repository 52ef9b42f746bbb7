#include "io/s3/answers.hpp"

#include <iskra/base/error.hpp>
#include <iskra/base/text.hpp>

#include <clocale>
#include <ctime>

#include "config/values.hpp"

namespace iskra::detail::s3 {
namespace {

constexpr std::size_t max_complaint_bytes = 500;

/// While S3 works on a slow request it sends blanks, which XML forbids before a declaration.
std::optional<XmlElement> body_as_xml(const http::Response& response) {
  try {
    return parse_xml(trim(response.body));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Complaint Complaint::of(const http::Response& response) {
  const auto root = body_as_xml(response);
  if (!root) return {};
  const XmlElement* error = &*root;
  for (const auto& child : root->children) {
    if (root->name == "ErrorResponse" && child.name == "Error") error = &child;
  }
  if (error->name != "Error") return {};
  // The other elements may repeat the request's token.
  const auto field = [&](std::string_view name) {
    return one_line(error->text_of(name).substr(0, max_complaint_bytes));
  };
  return {field("Code"), field("Message"), field("Region")};
}

void require_success(std::string_view what, const http::Response& response) {
  if (response.is_ok()) return;
  const auto complaint = Complaint::of(response);
  const auto kind = response.status == 404                             ? ErrorKind::not_found
                    : response.status == 401 || response.status == 403 ? ErrorKind::refused
                                                                       : ErrorKind::io;
  throw Error(kind, concat("cannot ", what, ": ",
                           complaint.code.empty() ? concat("the server answers with status ", response.status)
                                                  : concat(complaint.message, " (", complaint.code, ")")));
}

XmlElement read_document(std::string_view what, const http::Response& response, std::string_view root) {
  require_success(what, response);
  auto document = body_as_xml(response);
  if (!document || document->name != root) {
    throw Error(ErrorKind::io, concat("cannot ", what, ": the server's answer is no ", root));
  }
  return std::move(*document);
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  static const locale_t english = ::newlocale(LC_TIME_MASK, "C", nullptr);
  const std::string terminated(text);
  for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%a, %d %b %Y %H:%M:%S"}) {
    std::tm fields{};
    const char* const end = ::strptime_l(terminated.c_str(), format, &fields, english);
    if (end == nullptr) continue;
    const std::string_view rest(end);
    const auto milliseconds = rest.starts_with('.') && rest.size() > 4 ? parse_int(rest.substr(1, 3)) : 0;
    return std::int64_t{::timegm(&fields)} * 1000 + milliseconds.value_or(0);
  }
  return std::nullopt;
}

}  // namespace iskra::detail::s3
