#include "common/net/http.hpp"

#include <curl/curl.h>

#include <array>

#include "common/base/failure.hpp"

namespace mailweir {

namespace {

// libcurl's callbacks, which must let no exception out.
struct Transfer {
    static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t length, Transfer* transfer) try {
        constexpr std::size_t max_length = 64U << 20U;
        HttpReply& reply = transfer->reply;
        curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &reply.status);
        if (transfer->request.sink == nullptr || !reply.is_success())
            return reply.body.append(bytes, length).size() <= max_length ? length : 0;
        transfer->request.sink->write({bytes, length});
        return length;
    } catch (...) {
        transfer->failure = std::current_exception();
        return 0;
    }

    static std::size_t send(char* bytes, std::size_t size, std::size_t count, Transfer* transfer) try {
        const std::string piece = transfer->request.source->read_at(transfer->sent, size * count);
        transfer->sent += piece.size();
        return piece.copy(bytes, piece.size());
    } catch (...) {
        transfer->failure = std::current_exception();
        return CURL_READFUNC_ABORT;
    }

    // libcurl calls this to send the body again when a reused connection turns out to be closed.
    static int rewind(Transfer* transfer, curl_off_t offset, int /*from_the_start*/) {
        transfer->sent = static_cast<std::uint64_t>(offset);
        return CURL_SEEKFUNC_OK;
    }

    CURL* curl;
    const HttpRequest& request;
    HttpReply reply;
    std::uint64_t sent = 0;
    std::exception_ptr failure;
};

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

HttpClient::HttpClient(Duration timeout, std::function<bool()> is_wanted)
    : timeout_(timeout), is_wanted_(std::move(is_wanted)), curl_(nullptr, curl_easy_cleanup) {}

HttpReply HttpClient::perform(const HttpRequest& request) {
    if (!curl_) curl_.reset(curl_easy_init());
    curl_easy_reset(curl_.get());
    const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl_.get(), option, value); };

    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
    for (const std::string& header : request.headers)
        headers.reset(curl_slist_append(headers.release(), header.c_str()));
    Transfer transfer{curl_.get(), request};
    std::array<char, CURL_ERROR_SIZE> error{};
    const long seconds = std::chrono::ceil<std::chrono::seconds>(timeout_).count();
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_USERAGENT, "mailweir");
    if (!request.body.empty()) {
        set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
        set(CURLOPT_POSTFIELDS, request.body.data());
    }
    if (request.source != nullptr) {
        set(CURLOPT_UPLOAD, 1L);
        set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.source->size()));
        set(CURLOPT_READFUNCTION, Transfer::send);
        set(CURLOPT_SEEKFUNCTION, Transfer::rewind);
        for (const CURLoption data : {CURLOPT_READDATA, CURLOPT_SEEKDATA}) set(data, &transfer);
    }
    if (request.method == "HEAD") set(CURLOPT_NOBODY, 1L);
    if (!request.aws_scope.empty()) set(CURLOPT_AWS_SIGV4, ("aws:amz:" + request.aws_scope).c_str());
    if (!request.login.empty()) set(CURLOPT_USERPWD, request.login.c_str());
    if (!request.ca_file.empty()) set(CURLOPT_CAINFO, request.ca_file.c_str());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, seconds);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, stop_if_unwanted);
    set(CURLOPT_XFERINFODATA, &is_wanted_);
    set(CURLOPT_WRITEFUNCTION, Transfer::receive);
    set(CURLOPT_WRITEDATA, &transfer);
    set(CURLOPT_ERRORBUFFER, error.data());

    const CURLcode result = curl_easy_perform(curl_.get());
    set(CURLOPT_ERRORBUFFER, nullptr);
    if (transfer.failure) std::rethrow_exception(transfer.failure);
    if (result != CURLE_OK) throw StreamError(error.front() != '\0' ? error.data() : curl_easy_strerror(result));
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &transfer.reply.status);
    return std::move(transfer.reply);
}

}  // namespace mailweir
