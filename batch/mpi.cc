#include "batch/mpi.h"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "tensor_io/refusal.h"

namespace runnel::batch {
namespace {

// MPI counts in int.
template <class T, class Send>
void InPieces(std::span<T> all, Send send) {
  constexpr size_t kPiece = size_t{1} << 28;
  for (size_t at = 0; at < all.size(); at += kPiece) {
    send(all.data() + at, static_cast<int>(std::min(kPiece, all.size() - at)));
  }
}

template <class T>
void SumAs(MPI_Datatype type, std::span<T> values) {
  InPieces(values, [&](T* data, int count) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, MPI_COMM_WORLD);
  });
}

// A tensor travels as its type, its rank, its sizes and its elements, with a length before a
// string.
std::string Pack(std::span<const Tensor> tensors) {
  std::string bytes;
  const auto put = [&](int64_t number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  for (const Tensor& tensor : tensors) {
    put(static_cast<int64_t>(tensor.dtype()));
    put(std::ssize(tensor.shape()));
    std::ranges::for_each(tensor.shape(), put);
    if (tensor.dtype() != DType::kString) {
      bytes.append(static_cast<const char*>(tensor.data()), tensor.bytes());
      continue;
    }
    for (const std::string& element : tensor.values<std::string>()) {
      put(std::ssize(element));
      bytes += element;
    }
  }
  return bytes;
}

std::vector<Tensor> Unpack(std::string_view bytes) {
  const auto take = [&](size_t count) {
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  };
  const auto get = [&] {
    int64_t number = 0;
    take(sizeof(number)).copy(reinterpret_cast<char*>(&number), sizeof(number));
    return number;
  };
  std::vector<Tensor> tensors;
  while (!bytes.empty()) {
    const auto dtype = static_cast<DType>(get());
    std::vector<int64_t> shape(get());
    std::ranges::generate(shape, get);
    Tensor& tensor = tensors.emplace_back(dtype, shape);
    if (dtype == DType::kString) {
      for (std::string& element : tensor.mutable_values<std::string>()) element = take(get());
    } else {
      take(tensor.bytes()).copy(static_cast<char*>(tensor.mutable_data()), tensor.bytes());
    }
  }
  return tensors;
}

}  // namespace

MpiPeers::MpiPeers() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (provided < MPI_THREAD_SERIALIZED)
    io::Refuse("this MPI cannot be called from more than one thread");
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &size_);
}

void MpiPeers::Finish(int exit_status) {
  if (exit_status != 0 && size_ > 1) MPI_Abort(MPI_COMM_WORLD, exit_status);
  MPI_Finalize();
}

void MpiPeers::Sum(std::span<float> values) { SumAs(MPI_FLOAT, values); }
void MpiPeers::Sum(std::span<double> values) { SumAs(MPI_DOUBLE, values); }

std::vector<std::vector<Tensor>> MpiPeers::Gather(std::vector<Tensor> tensors) {
  std::string own = Pack(tensors);
  const uint64_t size = own.size();
  std::vector<uint64_t> sizes(size_);
  MPI_Allgather(&size, 1, MPI_UINT64_T, sizes.data(), 1, MPI_UINT64_T, MPI_COMM_WORLD);
  std::vector<std::vector<Tensor>> all(size_);
  for (int rank = 0; rank < size_; ++rank) {
    std::string received(rank == rank_ ? 0 : sizes[rank], '\0');
    InPieces(std::span<char>(rank == rank_ ? own : received), [&](char* data, int count) {
      MPI_Bcast(data, count, MPI_BYTE, rank, MPI_COMM_WORLD);
    });
    all[rank] = Unpack(received);
  }
  all[rank_] = std::move(tensors);
  return all;
}

}  // namespace runnel::batch
