#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

bool FrontReader::wants_gate(const std::string& head) {
    gate_head_ = head;
    messages_at_gate_ = 0;
    return head == counted_head_ || heads_ < size_.heads + busy_.size();
}

bool FrontReader::wants_lane(const std::string& head) const {
    return messages_at_gate_ < size_.messages_at_gate || head == front.candidates.back().id;
}

void FrontReader::add(Candidate candidate) {
    if (messages_at_gate_ == 0 || candidate.id != front.candidates.back().id) ++messages_at_gate_;
    if (gate_head_ != counted_head_) ++heads_;
    counted_head_ = gate_head_;
    front.candidates.push_back(std::move(candidate));
}

}  // namespace mailweir
