#include "common/mail/html_text.hpp"

#include <gumbo.h>

#include <algorithm>
#include <array>
#include <memory_resource>
#include <span>
#include <vector>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

// Gumbo has no limits of its own. Its time grows with the square of the depth of the elements, and its memory with the
// square of the formatting elements that are left open. So it is given only this many tags, and this much memory.
constexpr std::size_t max_tags = 10'000;
constexpr std::size_t max_parser_memory = 48U << 20U;

// The tree is freed with its arena, since gumbo_destroy_output() would recurse as deep as the sender likes.
class HtmlArena {
public:
    static void* allocate(void* arena, std::size_t size) {
        auto& self = *static_cast<HtmlArena*>(arena);
        self.used_ += size;
        if (self.used_ > max_parser_memory) throw std::bad_alloc();
        return self.memory_.allocate(size);
    }

private:
    std::pmr::monotonic_buffer_resource memory_;
    std::size_t used_ = 0;
};

std::string_view with_few_tags(std::string_view html, std::size_t most) {
    std::size_t tags = 0;
    const auto* end = std::ranges::find_if(html, [&](char c) { return c == '<' && ++tags > most; });
    return {html.begin(), end};
}

bool begins_line(GumboTag tag) {
    constexpr std::array tags{GUMBO_TAG_BR, GUMBO_TAG_P,  GUMBO_TAG_DIV, GUMBO_TAG_TR,  GUMBO_TAG_LI,
                              GUMBO_TAG_H1, GUMBO_TAG_H2, GUMBO_TAG_H3,  GUMBO_TAG_H4,  GUMBO_TAG_H5,
                              GUMBO_TAG_H6, GUMBO_TAG_HR, GUMBO_TAG_DT,  GUMBO_TAG_PRE, GUMBO_TAG_BLOCKQUOTE};
    return std::ranges::count(tags, tag) > 0;
}

std::string_view attribute_of(const GumboElement& element, const char* name) {
    const GumboAttribute* attribute = ::gumbo_get_attribute(&element.attributes, name);
    return attribute == nullptr ? "" : trim(attribute->value);
}

class WordCollector {
public:
    std::string words_of(const GumboNode& root) {
        constexpr std::size_t max_text = 512UL * 1024;  // a link that is left open repeats its target
        std::vector<std::pair<const GumboNode*, bool>> to_visit{{&root, false}};  // with whether it is its end
        while (!to_visit.empty() && text_.size() < max_text) {
            const auto [node, is_end] = to_visit.back();
            to_visit.pop_back();
            if (node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE) add(node->v.text.text);
            if (node->type != GUMBO_NODE_ELEMENT) continue;
            const GumboElement& element = node->v.element;
            if (element.tag == GUMBO_TAG_STYLE || element.tag == GUMBO_TAG_SCRIPT) continue;
            if (is_end) add_targets(element);
            if (begins_line(element.tag)) end_line();
            if (is_end) continue;
            to_visit.emplace_back(node, true);
            const std::span children(element.children.data, element.children.length);
            for (auto child = children.rbegin(); child != children.rend(); ++child)
                to_visit.emplace_back(static_cast<const GumboNode*>(*child), false);
        }
        return std::string(trim(text_));
    }

private:
    void add_targets(const GumboElement& element) {
        if (element.tag == GUMBO_TAG_TD || element.tag == GUMBO_TAG_TH || element.tag == GUMBO_TAG_TITLE) add(" ");
        if (const auto alt = attribute_of(element, "alt"); !alt.empty()) add(" [" + std::string(alt) + "] ");
        const auto target = attribute_of(element, element.tag == GUMBO_TAG_FORM ? "action" : "href");
        if (!target.empty() && element.tag != GUMBO_TAG_LINK) add(" <" + std::string(target) + "> ");
    }

    void add(std::string_view words) {
        for (const char c : words) {
            const bool is_blank = c == ' ' || is_control(c);
            if (!is_blank || !(text_.empty() || text_.ends_with(' ') || text_.ends_with('\n')))
                text_ += is_blank ? ' ' : c;
        }
    }

    void end_line() {
        if (text_.ends_with(' ')) text_.pop_back();
        if (!text_.ends_with('\n')) text_ += '\n';
    }

    std::string text_;
};

}  // namespace

HtmlWords words_of_html(std::string_view html) {
    for (std::size_t tags = max_tags; tags > 0; tags /= 4) {
        HtmlArena arena;
        GumboOptions options = kGumboDefaultOptions;
        options.allocator = HtmlArena::allocate;
        options.deallocator = [](void*, void*) {};
        options.userdata = &arena;
        options.max_errors = 0;
        const std::string_view part = with_few_tags(html, tags);
        try {
            const GumboOutput* tree = ::gumbo_parse_with_options(&options, part.data(), part.size());
            return {WordCollector().words_of(*tree->root), part.size() < html.size()};
        } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): less of it is tried
        }
    }
    return {.is_cut = true};
}

}  // namespace mailweir
