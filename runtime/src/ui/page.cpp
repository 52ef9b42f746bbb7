#include "ui/page.hpp"

#include "ui/assets.hpp"

#include <iskra/base/text.hpp>

#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

namespace iskra::detail::ui {
namespace {

std::string hash_source(std::string_view content) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(content.data()), content.size(), digest.data());
  std::array<unsigned char, 64> base64{};
  EVP_EncodeBlock(base64.data(), digest.data(), SHA256_DIGEST_LENGTH);
  return concat("'sha256-", reinterpret_cast<const char*>(base64.data()), "'");
}

// The empty icon keeps browsers from asking the host for one.
std::string document_head(std::string_view more) {
  return concat(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">)",
                more, R"(
<meta name="referrer" content="no-referrer">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Iskra</title>
<style>)",
                page_style(), "</style></head>\n<body>");
}

}  // namespace

std::string content_security_policy(bool may_fetch) {
  return concat("default-src 'none'; script-src ", hash_source(page_libraries()), ' ',
                hash_source(page_script()), "; style-src ", hash_source(page_style()),
                "; img-src data:; base-uri 'none'; ",
                may_fetch ? "connect-src 'self'; form-action 'self'" : "form-action 'none'",
                "; require-trusted-types-for 'script'");
}

std::string page_start(bool is_report) {
  // Also for the live page, since a proxy may drop the header.
  const std::string policy = concat(R"(<meta http-equiv="Content-Security-Policy" content=")",
                                    content_security_policy(!is_report), R"(">)");
  return document_head(policy) + "<noscript>This page needs JavaScript.</noscript><div id=\"app\"></div>\n";
}

std::string embedded_resource(std::string_view name, std::string_view json) {
  std::string element = concat(R"(<script type="application/json" id="resource:)", name, R"(">)");
  // In JSON it occurs only within strings, and nothing else can end the element.
  for (std::size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    element.append(json.substr(0, at)).append("\\u003c");
    json.remove_prefix(at + 1);
  }
  return element.append(json).append("</script>\n");
}

std::string page_end() {
  return concat("<!--\n", page_licences(), "-->\n<script>", page_libraries(),
                "</script>\n<script type=\"module\">", page_script(), "</script></body></html>\n");
}

std::string token_page() {
  return document_head("") + R"(<main class="gate"><form class="card">
<h1>This application needs its token</h1>
<p>Open the address that the driver printed when it started, or enter what follows <code>token=</code> in it.</p>
<input name="token" aria-label="Token" autocomplete="off" autofocus required> <button>Open</button>
</form></main></body></html>
)";
}

}  // namespace iskra::detail::ui
