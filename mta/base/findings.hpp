// Collects the results of `mailweir doctor`. A check is begun by name, and then reports any number of warnings and
// problems, each with its mend. A check that reports none leaves one finding with the status ok.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mailweir {

struct Finding {
    enum class Status : std::uint8_t { ok, warning, problem };

    std::string check;
    Status status = Status::ok;
    std::string detail;
    std::string mend;

    [[nodiscard]] std::string_view status_name() const {
        constexpr std::array<std::string_view, 3> names{"ok", "warning", "problem"};
        return names.at(static_cast<std::size_t>(status));
    }
};

class Findings {
public:
    // Begins a check, which passes with these words unless something is found before the next begins.
    void check(std::string name, std::string if_well) {
        list_.push_back({name, {}, std::move(if_well)});
        check_ = std::move(name);
        is_well_ = true;
    }
    // Begins a check that leaves no finding if it passes.
    void check(std::string name) {
        check_ = std::move(name);
        is_well_ = false;
    }
    void problem(std::string detail, std::string mend) { add(Finding::Status::problem, detail, mend); }
    void warning(std::string detail, std::string mend) { add(Finding::Status::warning, detail, mend); }

    [[nodiscard]] const std::vector<Finding>& list() const { return list_; }

private:
    void add(Finding::Status status, std::string& detail, std::string& mend) {
        if (std::exchange(is_well_, false)) list_.pop_back();
        // Several services often share the setting that is at fault.
        if (std::ranges::count(list_, detail, &Finding::detail) == 0)
            list_.push_back({check_, status, std::move(detail), std::move(mend)});
    }

    std::vector<Finding> list_;
    std::string check_;
    bool is_well_ = false;  // The last finding says that the current check has passed.
};

}  // namespace mailweir
