#pragma once

#include <string>

namespace iskra::detail::status {

/// Prints the UI's address on stderr, whatever the log level. If stderr is a file that every user can read,
/// the token goes to a private file beside it instead, which lasts as long as this object.
class UiAnnouncement {
 public:
  UiAnnouncement(const std::string& address, const std::string& public_address);
  UiAnnouncement(const UiAnnouncement&) = delete;
  UiAnnouncement& operator=(const UiAnnouncement&) = delete;
  ~UiAnnouncement();

 private:
  std::string private_file_;
};

}  // namespace iskra::detail::status
