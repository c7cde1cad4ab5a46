#include "common/http.hpp"

#include <curl/curl.h>

#include <array>

#include "common/failure.hpp"

namespace mailweir {

namespace {

std::size_t keep_reply(char* bytes, std::size_t /*one*/, std::size_t length, void* reply) {
    constexpr std::size_t max_length = 8U << 20U;
    std::string& body = static_cast<HttpReply*>(reply)->body;
    return body.append(bytes, length).size() <= max_length ? length : 0;
}

int stop_if_unwanted(void* is_wanted, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                     curl_off_t /*unused*/) {
    return (*static_cast<std::function<bool()>*>(is_wanted))() ? 0 : 1;
}

}  // namespace

void check_http_url(const std::string& url) {
    const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
    if ((!url.starts_with("http://") && !url.starts_with("https://")) ||
        curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK)
        throw BadValue("it is not a URL that begins with https:// or http://");
}

HttpClient::HttpClient(Duration patience, std::function<bool()> is_wanted)
    : patience_(patience), is_wanted_(std::move(is_wanted)), curl_(nullptr, curl_easy_cleanup) {}

HttpReply HttpClient::perform(const HttpRequest& request) {
    if (!curl_) curl_.reset(curl_easy_init());
    curl_easy_reset(curl_.get());
    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl_.get(), option, value); };

    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(curl_slist_append(nullptr, "Expect:"),
                                                               curl_slist_free_all);
    for (const std::string& header : request.headers) curl_slist_append(headers.get(), header.c_str());
    HttpReply reply;
    std::array<char, CURL_ERROR_SIZE> error{};
    const long seconds = std::chrono::ceil<std::chrono::seconds>(patience_).count();
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_USERAGENT, "mailweir");
    if (!request.body.empty()) {
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
        set(CURLOPT_POSTFIELDS, request.body.data());
    }
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, seconds);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, stop_if_unwanted);
    set(CURLOPT_XFERINFODATA, &is_wanted_);
    set(CURLOPT_WRITEFUNCTION, keep_reply);
    set(CURLOPT_WRITEDATA, &reply);
    set(CURLOPT_ERRORBUFFER, error.data());

    const CURLcode result = curl_easy_perform(curl_.get());
    set(CURLOPT_ERRORBUFFER, nullptr);
    if (result != CURLE_OK) throw StreamError(error.front() != '\0' ? error.data() : curl_easy_strerror(result));
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &reply.status);
    return reply;
}

}  // namespace mailweir
