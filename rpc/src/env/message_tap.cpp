#include <iskra/base/text.hpp>
#include <iskra/rpc/message_tap.hpp>

namespace iskra {

namespace {

std::string text_of(const detail::MessageType& type, const void* content) {
  const std::string& name = detail::name_of(type);
  return type.codec ? concat(name, ' ', one_line(type.codec->text(content))) : name;
}

}  // namespace

std::string SavedMessage::text() const {
  return text_of(*type, type->codec ? type->codec->decode(encoded).get() : nullptr);
}

std::string TappedMessage::text() const { return text_of(*type, content); }

SavedMessage TappedMessage::save() const {
  if (!type->codec) return {type, {}};
  std::string encoded(type->codec->size(content), '\0');
  type->codec->encode(encoded.data(), content);
  return {type, Bytes(std::move(encoded))};
}

std::string TappedMessage::line() const {
  const std::string_view arrow = kind == Kind::ask ? " ?> " : (kind == Kind::reply ? " => " : " -> ");
  return one_line(concat(sender.node, '/', sender.name, arrow, receiver.node, '/', receiver.name, ' ')) +
         text();
}

}  // namespace iskra
